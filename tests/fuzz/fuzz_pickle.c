/* The pickle machine alone. */
#include "scenarios/import/flight_recorder/pickle.h"
#include "scenarios/import/torch.h"
#include "tests/fuzz/harness.h"

void fuzz(struct arena *arena, const struct file *file, struct error *error)
{
    pickle_may_start(file->data);
    torch_elements(pickle_read(arena, file->path, file->data, file->size, error));
}
