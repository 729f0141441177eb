// Runs `demo.Work collect` in a Java machine that it loads privately, from the library that its argument names.
#include <dlfcn.h>
#include <jni.h>

int main(int count, char **arguments)
{
    void *library = count > 1 ? dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    __typeof__(JNI_CreateJavaVM) *create = library ? dlsym(library, "JNI_CreateJavaVM") : NULL;
    JavaVMOption options[] = {{.optionString = "-Djava.class.path=."}, {.optionString = "-XX:+UseSerialGC"}};
    JavaVM *machine;
    JNIEnv *java;
    if (!create ||
        create(&machine, (void **)&java, &(JavaVMInitArgs){JNI_VERSION_1_8, 2, options, JNI_FALSE}) != JNI_OK)
        return 1;
    jclass work = (*java)->FindClass(java, "demo/Work");
    (*java)->CallStaticVoidMethod(java, work, (*java)->GetStaticMethodID(java, work, "collect", "()V"));
    return (*machine)->DestroyJavaVM(machine);
}
