"""What an agent client can open."""

from msgspec import Struct

from prespawn.core.model import Limits


class Opens(Struct, frozen=True, kw_only=True):
    """What a client's own file tools pass on to the model. The defaults claim nothing, as for an unknown client."""

    modalities: tuple[str, ...] | None = None  # besides text: "image", "pdf", "audio", "video", "notebook"
    most_bytes: dict[str, int] = {}  # by modality; it refuses to open a larger file
    image_formats: tuple[str, ...] | None = None  # "png", "jpeg", ...
    recording_formats: tuple[str, ...] | None = None  # of audio and video: "mp3", "mp4", ...
    resizes_images: bool = False
    shrunk_side: int | None = None  # pixels on the longer side, after it has resized an image
    drops_rotation: bool = False  # resizing loses the EXIF tag that says which way up a photo is
    pages_pdfs: bool = False
    first_pages: int | None = None  # it sends only so many for a read that names none
    limits: Limits = Limits()  # its own, for the files that it resizes or pages
    whole_pages: int | None = None  # a longer PDF is best read in parts, and it cannot page
    whole_bytes: int | None = None  # it opens a larger PDF only when asked for certain pages
    prompt_characters: int | None = None  # it refuses a longer prompt
    refuses_before_hooks: bool = False  # no hook hears of a read of a format that it cannot open
    remedy: str | None = None  # what to install so that it opens more PDFs

    def refuses(self, modality: str | None, size: int | None = None) -> bool:
        """Whether it is known not to open a file of this modality and this many bytes."""
        if modality is None or self.modalities is None:
            return False
        return modality not in self.modalities or _is_over(size, self.most_bytes.get(modality))

    def refuses_format(self, modality: str | None, name: str | None) -> bool:
        """Whether it is known not to open an image or a recording in this format."""
        formats = None
        if modality == "image":
            formats = self.image_formats
        elif modality in ("audio", "video"):
            formats = self.recording_formats
        return name is not None and formats is not None and name not in formats

    def adapts(self, kind: str | None) -> bool:
        """Whether it resizes or pages a file of this kind before the provider sees it."""
        return (kind == "image" and self.resizes_images) or (kind == "pdf" and self.pages_pdfs)

    def is_too_much_at_once(self, pages: int | None, size: int | None) -> bool:
        """Whether a plain read of such a PDF fails, or sends more than a model should get in one go."""
        return _is_over(pages, self.whole_pages) or _is_over(size, self.whole_bytes)


def _is_over(amount: int | None, limit: int | None) -> bool:
    return amount is not None and limit is not None and amount > limit
