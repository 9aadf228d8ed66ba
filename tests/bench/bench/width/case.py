"""One row of the table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .scene import Scene


@dataclass(frozen=True)
class Case:
    name: str
    """A tool or a command line, and after a comma what sets this case apart."""
    grows: str
    """What is ten times larger in the second run."""
    given: Callable[[Scene], Any]
    """Makes what one run needs, untimed. Gives a tool's arguments, or a command's further words."""
    check: Callable[[Scene, Any], object]
    """Whether the reply shows that the job was done."""
    needs: str = ""
    """A capability, or a backend."""
    once: bool = False
    """A second run would take long to prepare, or would find its work cached."""
    is_local: bool = False
    """It names local files, so it goes over stdio."""
    is_paged: bool = False
    """Its job is done only when there is no `nextCursor`. The last page is checked."""
    is_command: bool = False
    stdin: str = ""

    @property
    def words(self) -> list[str]:
        return self.name.split(",")[0].split()

    @property
    def subject(self) -> str:
        return self.words[0]

    @property
    def title(self) -> str:
        code, comma, rest = self.name.partition(",")
        return f"`{code}`{comma}{rest}"

    @property
    def suits_every_door(self) -> bool:
        return not (self.once or self.is_local or self.is_command)

    def runs_in(self, scene: Scene) -> bool:
        is_offered = self.is_command or self.subject in scene.tools
        return is_offered and self.needs in {"", scene.backend, *scene.capabilities}
