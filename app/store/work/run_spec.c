#include "app/store/work/run_spec.h"

static const struct field run_spec_fields[] = {
    {FIELD(run_spec, commanded, BOOL, OPTIONAL)}, {FIELD(run_spec, full, BOOL, OPTIONAL)},
    {FIELD(run_spec, agent, TEXT, OPTIONAL)},     {FIELD(run_spec, text, TEXT, OPTIONAL)},
    {FIELD(run_spec, comment, INT, OPTIONAL)},    {FIELD(run_spec, thread, INT, OPTIONAL)},
    {FIELD(run_spec, base, TEXT, OPTIONAL)},      {FIELD(run_spec, base_ref, TEXT, OPTIONAL)},
    {FIELD(run_spec, facts, TEXT, OPTIONAL)},     {FIELD(run_spec, comebacks, INT, OPTIONAL)},
    {FIELD(run_spec, author, TEXT, OPTIONAL)},    {FIELD(run_spec, fork, BOOL, OPTIONAL)},
    {FIELD(run_spec, draft, BOOL, OPTIONAL)},     {FIELD(run_spec, paused, BOOL, OPTIONAL)},
    {FIELD(run_spec, dequeued, BOOL, OPTIONAL)},  {0},
};
const struct shape run_spec_shape = {sizeof(struct run_spec), run_spec_fields, NULL};

void run_spec_release(struct run_spec *spec)
{
    codec_release(&run_spec_shape, spec);
}
