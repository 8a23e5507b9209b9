"""Removes the environments and images that no sandbox has had for long. Each is made again when it is wanted."""

import time

from ..services import Services
from ..uses import Uses

# Controllers share images, and one cannot tell when another last used them.
_OTHERS_IMAGE_SECONDS = 30 * 86400


def note_uses(services: Services) -> None:
    used = services.sandboxes.take_used()
    Uses(services.database, "image").note(used.images)
    Uses(services.database, "environment").note(used.volumes)


def remove_environments(services: Services, cutoff: float, recent: float) -> int:
    """Those unused since `cutoff` go, and then the oldest until the rest fit, but none that was used since `recent`."""
    stored = services.environments.stored()
    last = Uses(services.database, "environment").last(environment.volume for environment, _ in stored.values())
    excess, removed = sum(size for _, size in stored.values()) - services.settings.keep.environments, 0
    for key, (environment, size) in sorted(stored.items(), key=lambda item: last[item[1][0].volume]):
        if last[environment.volume] < (recent if excess > 0 else cutoff) and services.environments.forget(key):
            excess, removed = excess - size, removed + 1
    return removed


def remove_images(services: Services, cutoff: float) -> int:
    images, uses = services.engine.own_images(), Uses(services.database, "image")
    used, seen = uses.recorded(), Uses(services.database, "seen-image").last(image.id for image in images)
    long_ago = min(cutoff, time.time() - _OTHERS_IMAGE_SECONDS)
    wanted = [each for each in images if (used[each.id] >= cutoff if each.id in used else seen[each.id] >= long_ago)]
    kept = {identity for image in wanted for identity in (image.id, *image.parents)}
    children_first = sorted(images, key=lambda image: -len(image.parents))
    removed = sum(services.engine.remove_image(image.name) for image in children_first if image.id not in kept)
    uses.forget(used.keys() - seen.keys())
    return removed
