"""What we note on each artist, so that legends and later drawings can read it off the axes."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Tag:
    name: str | None
    """In the legend."""
    owner: str | None = None
    """The label of the optimiser whose curve it is. No two on one axes are the same."""
    look: dict[str, Any] = field(default_factory=dict)
    """The owner's."""
    is_guide: bool = False
    origin: tuple[str, dict[str, Any]] | None = None
    """The owner's label in its own result, and its traits."""
    shown_as: str | None = None
    """The owner in the legend, where another result has brought the same label."""

    @property
    def words(self) -> str | None:
        if self.name and self.owner and self.shown_as:
            return self.name.replace(self.owner, self.shown_as, 1)
        return self.name


def put(artist: Any, tag: Tag) -> None:
    artist.ocosim_tag = tag


def tag_of(artist: Any) -> Tag | None:
    return getattr(artist, "ocosim_tag", None)


def tagged(axes: list[Any]) -> list[tuple[Any, Tag]]:
    artists = (each for ax in axes for each in (*ax.lines, *ax.collections, *ax.patches))
    return [(each, tag) for each in artists if (tag := tag_of(each))]


def curves_on(ax: Any) -> list[Any]:
    """Its lines of data, ours and the user's."""
    lines = (each for each in ax.lines if each.get_transform() == ax.transData)
    return [e for e in lines if len(e.get_xydata()) and not (tag_of(e) or Tag(None)).is_guide]
