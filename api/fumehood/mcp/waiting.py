"""How long a tool waits. DSH gives up on a call after 60 seconds."""

from typing import Annotated

from pydantic import Field

Wait = Annotated[float, Field(ge=0, le=50, description="Seconds to wait. Work that takes longer goes on.")]
WAIT = 45
