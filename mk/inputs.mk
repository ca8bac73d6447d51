# The guest's recorder of what `setup` uses. It is static, so that it runs in any image.

INPUTS_SOURCES := $(wildcard guest/inputs/*.c) \
                  $(patsubst %,base/%.c,base buf deadline fs io span strlist)

build/guest/inputs: $(INPUTS_SOURCES:%.c=build/guest/agent-objects/%.o)
	@echo "LD $@"
	@$(CC) -static -s -o $@ $^

$(foreach flavour,obj asan fuzz,build/$(flavour)/app/review/layers/transfer.o): build/guest/inputs
