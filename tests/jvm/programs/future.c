// Exports the tables of a HotSpot whose version is yet to come, and waits in it.
#include <stdint.h>
#include <unistd.h>

static int version = 99;
static void *call_stub = &version;

static struct {
    const char *class, *field, *type;
    int32_t is_static;
    uint64_t offset;
    void *address;
} fields[] = {{"Abstract_VM_Version", "_vm_major_version", "int", 1, 0, &version},
              {"StubRoutines", "_call_stub_return_address", "address", 1, 0, &call_stub},
              {0}};
static uint64_t types[5];
void *gHotSpotVMStructs = fields, *gHotSpotVMTypes = types;

int JVM_GetNestHost(void)
{
    return usleep(300000) != 0;
}

int main(void)
{
    return JVM_GetNestHost();
}
