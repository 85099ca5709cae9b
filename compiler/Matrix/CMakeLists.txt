tensorc_stage(Matrix TensorcAbi)
