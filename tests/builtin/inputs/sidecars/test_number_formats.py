import pytest

from prespawn_builtin.inputs.sidecars.number_formats import formatter

ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'


@pytest.mark.parametrize(
    ("code", "saved", "shown"),
    [
        ("General", "0.30000000000000004", "0.3"),
        ("General", "5.0", "5"),
        ("00000", "501", "00501"),
        ("000-00-0000", "12345678", "012-34-5678"),
        ("0%", "0.05", "5%"),
        ('0"%"', "5", "5%"),
        ("0\\%", "5", "5%"),
        ("0%", "0.125", "13% (12.5%)"),
        ("0.00", "2.675", "2.68 (2.675)"),
        ("#.##", "0.5", ".5"),
        ("#,##0", "-1234567", "-1,234,567"),
        ("[$€-407] #,##0.00", "1200", "€ 1,200.00"),
        ('#,##0.0,,"M"', "1200000", "1.2M (1200000)"),
        (ACCOUNTING, "-1200", "$(1,200.00)"),
        (ACCOUNTING, "0", "$- (0)"),
        ("0;[Red]0", "-5", "5 (-5)"),
        (";;;", "7", "[hidden: 7]"),
        ('"Yes";;"No"', "1", "Yes (1)"),
        ('[>=1000]0.0,"k";0', "999", "999"),
        ('General" kg"', "1.5", "1.5 kg"),
        ("0.00E+00", "12300", "1.23E+04"),
        ("# ?/?", "1.5", "1 1/2"),
        ("?/8", "0.3", "2/8 (0.3)"),
        ("d/m/yy", "46027", "2026-01-05"),
        ("mmm-yy", "46027.5", "2026-01-05 12:00"),
        ("yyyy-mm-dd", "1", "1900-01-01"),
        ("yyyy-mm-dd", "1e300", "1e300"),
        ("h:mm AM/PM", "0.75", "18:00"),
        ("[h]:mm", "1.5", "36:00"),
        ("h:mm", "1.5", "12:00 (36:00 in all)"),
        ("0.00", "not a number", "not a number"),
    ],
)
def test_a_number_reads_as_it_is_shown_and_loses_nothing(code, saved, shown):
    assert formatter(code)(saved) == shown


def test_dates_may_count_from_1904():
    assert formatter("yyyy-mm-dd", True)("1") == "1904-01-02"


def test_a_long_whole_number_keeps_every_digit():
    assert formatter("General")("4111111111111111") == "4111111111111111"
