tensorc_stage(Quantize TensorcFold)
