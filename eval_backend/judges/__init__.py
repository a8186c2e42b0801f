"""Has one model read what another wrote. A benchmark says what to ask; this package asks, checks and stores."""
