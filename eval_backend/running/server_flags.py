"""What a reader must know about a run that was made on a server."""

from collections import Counter

import pyarrow as pa

from eval_backend.running.passing_faults import faulted_items
from submissions.records.run import Flag, Manifest, Usage

PROVIDERS_NAMED = 8
# A mode that leaves `top_p` and `top_k` off, or is greedy, loses nothing where they are refused.
_NEUTRAL = {"top_p": "1.0", "top_k": "0"}


def server_flags(manifest: Manifest, usage: Usage, rows: pa.Table) -> list[Flag]:
    flags = []
    # Such rows come only from an old run that is scored again.
    if manifest.kind == "model" and (faulted := faulted_items(rows)):
        reason = f"The server failed on {len(faulted):,} items, which the model never saw. Run it again to replace it."
        flags.append(Flag(code="server_faults", label="server faults", reason=reason, unranked=True))
    if len(usage.served_by) > 1:
        most = Counter(usage.served_by).most_common(PROVIDERS_NAMED)
        reason = (
            f"Its requests went to {len(usage.served_by)} providers or models, whose weights, precision and templates "
            f"may differ: {', '.join(f'{name} ({count:,})' for name, count in most)}. The score is of that mixture."
        )
        flags.append(Flag(code="mixed_providers", label="mixed providers", reason=reason))
    if unapplied := _unapplied_sampling(manifest):
        reason = f"The server refused this mode's {' and '.join(unapplied)}, and sampled with its own."
        flags.append(Flag(code="own_sampling", label="server's own sampling", reason=reason))
    return flags


def _unapplied_sampling(manifest: Manifest) -> list[str]:
    decoding, refused = manifest.decoding, manifest.engine.get("refused_parameters", "").split(", ")
    if "temperature" not in decoding:
        return []
    needed = ["temperature"]
    if float(decoding["temperature"]) > 0:
        needed += [name for name, neutral in _NEUTRAL.items() if decoding.get(name, neutral) != neutral]
    # `transformers serve` refuses top_k by itself, and takes it in generation_config.
    carried = set() if "generation_config" in refused else {"top_k"}
    return [name for name in needed if name in refused and name not in carried]
