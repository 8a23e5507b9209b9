"""Everything that needs a working engine, put together once one has been found."""

from .broker.broker import Broker
from .database import Database
from .engines.base import Engine
from .environments import Environments
from .images.images import Images
from .images.layers import BASE
from .sandbox.pool import Sandboxes
from .settings import Settings
from .snapshots.blobs import BlobStore


class Services:
    def __init__(self, engine: Engine, settings: Settings, database: Database, blobs: BlobStore) -> None:
        self.engine = engine
        self.settings = settings
        self.database = database
        self.broker = Broker(engine, database, settings.network)
        self.sandboxes = Sandboxes(engine, blobs, settings.limits)
        self.images = Images(engine, self.sandboxes, self.broker, settings)
        self.environments = Environments(engine, self.sandboxes, self.images, self.broker, database, settings.limits)
        if base := self.images.find(BASE):
            engine.prove(base)

    def sweep(self) -> None:
        self.sandboxes.expire()
        self.engine.sweep(self.environments.volumes)
