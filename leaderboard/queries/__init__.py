"""Questions asked of a store. They return plain records, and know neither pages nor benchmarks."""
