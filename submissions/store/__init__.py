"""The store: suites, runs and judgements as files, in a folder or on the Hub."""
