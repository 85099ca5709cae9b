"""Real models, fetched or exported on demand, and the checks that tensorc must pass on them."""
