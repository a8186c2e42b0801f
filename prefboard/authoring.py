"""The names that the author of a benchmark needs. Each can be imported from `prefboard`."""

from eval_backend.benchmarks import choices
from eval_backend.benchmarks.protocol import Assessment, Baseline, describe_split
from eval_backend.benchmarks.reading import Ballot
from eval_backend.engines.protocol import Decoding, GenerationRequest, LabelRequest, LabelScores, Message
from eval_backend.files.data_files import read_json_records
from eval_backend.memory import Session
from eval_backend.methods.question import History
from submissions.records.run import Usage
from submissions.records.suite import About, Claim, Facet, FailureKind, Headline, Metric, Mode, Side, SuiteCard
from submissions.store.tables import Item, Mark, Panel, Row

__all__ = [
    "About",
    "Assessment",
    "Ballot",
    "Baseline",
    "Claim",
    "Decoding",
    "Facet",
    "FailureKind",
    "GenerationRequest",
    "Headline",
    "History",
    "Item",
    "LabelRequest",
    "LabelScores",
    "Mark",
    "Message",
    "Metric",
    "Mode",
    "Panel",
    "Row",
    "Session",
    "Side",
    "SuiteCard",
    "Usage",
    "choices",
    "describe_split",
    "read_json_records",
]
