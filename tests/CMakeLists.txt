configure_file(lit/lit.site.cfg.py.in lit/lit.site.cfg.py @ONLY)
