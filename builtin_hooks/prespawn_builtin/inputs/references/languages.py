"""The grammar is English. Of nine other languages, only "save as" and plain orders to read are known."""

import re

from prespawn_builtin.inputs.references.roles import Role

# Each is the text before the name and the text after it, in lower case. re compiles one when it is first needed.
_SAVE_AS = (
    (r"\bspeicher[en]?\b.* (?:als|unter)", ""),
    (r"\b(?:als|unter)", r" (?:ab)?speichern"),
    (r"\b(?:enregistre|sauvegarde)[rz]?\b.* sous", ""),
    (r"\b(?:gu[aá]rd|salv)[ae](?:r|l[ao])?\b.* com[eo]", ""),
    (r"сохрани(?:те|ть)?\b.* (?:как|в)", ""),
    (r"(?:保存|另存|导出|输出|命名|写入)[为到成至]", ""),
    ("", r"\s?(?:(?:として|に)(?:保存|出力)して(?!あ|い)|으?로 저장[해하])"),
)
_PREPOSITIONS = ("als", "unter", "sous", "como", "come")
_CHINESE_MAKING = re.compile(
    r"(?:(?:生成|创建|制作)(?:一[^\uff0c]{1,8})?|(?:输出|写入|导出)(?:文件)?|存[为到成入]|(?:保存|存放)在|文件名为?)\Z"
)
_CHINESE_READING = re.compile(r"(?:总结|阅读|读取|查看|观看|分析|打开|根据|翻译)[^\uff0c]{0,8}\Z")
# A run can fail for not obeying one of these, so it must open the sentence. Japanese has it right after the name.
_ORDER_BEFORE = r"""(?x) \W* (?:bitte\ |por\ favor,?\ |请)?
    (?: fasse | lies | übersetze | beschreibe | analysiere | vergleiche
      | résumez? | lis | lisez | traduis(?:ez)? | décris | décrivez | analysez | comparez
      | resume\ (?:el|la) | resuma | lee | leia | traduce | traduza | descreva | analiza | analise | compara
      | riassumi | leggi | traduci | descrivi | analizza
      | (?:прочитай|переведи|опиши|проанализируй|сравни|перескажи)(?:те)?
      | 总结 | 阅读 | 翻译 | 描述 | 分析 | 比较 )
    (?: \ \w{1,9} ){0,2} \W{0,3} \Z"""
_ORDER_AFTER = r"\W{0,2}(?:の内容)?を(?:(?:要約|翻訳|分析|説明)して|読んで)"
_NEGATION = r"\b(?:nicht|nie|pas|jamais)\b"


def orders_reading(before: str, after: str) -> bool:
    is_order = re.match(_ORDER_BEFORE, before) or (not after.isascii() and re.match(_ORDER_AFTER, after))
    return bool(is_order) and not re.search(_NEGATION, f"{before} {after}")


def role_in_other_language(before: str, after: str) -> Role | None:
    if orders_reading(before, after):
        return Role.READ
    before = before.rstrip(" :\uff1a")
    if before.isascii() and after.isascii() and not before.endswith(_PREPOSITIONS):
        return None
    for opening, closing in _SAVE_AS:
        if re.match(closing, after) and re.search(rf"{opening}\Z", before):
            return Role.MADE
    if _CHINESE_MAKING.search(before):
        return Role.LIKELY_MADE
    return Role.READ if _CHINESE_READING.search(before) else None
