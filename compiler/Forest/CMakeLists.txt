tensorc_stage(Forest)
