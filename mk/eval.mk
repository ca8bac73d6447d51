# `make eval` reviews a folder of cases with the model that the GLOVEBOX_LLM_ settings name.
# EVAL passes arguments: make eval EVAL='--record build/tapes ms-negative'. See docs/operators/eval.md.

.PHONY: eval
eval:
	@scripts/install-packages build run demo
	@$(MAKE) all image
	@PYTHONPATH=tests $(PYTHON) -m eval.run $(EVAL)
