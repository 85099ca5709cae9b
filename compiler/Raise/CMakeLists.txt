tensorc_stage(Raise TensorcBatch)
