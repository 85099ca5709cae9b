tensorc_stage(Batch TensorcShape)
