tensorc_stage(Batch)
