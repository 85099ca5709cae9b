tensorc_stage(Vectorize)
