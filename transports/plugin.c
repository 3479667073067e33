/* Finds a transport's plugin. Linking to UCX instead would clash with hosts that bring their own.
 */
#include "transports/driver.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool holds(const char *folder, const char *below, const char *file, char path[PATH_MAX])
{
    int length = snprintf(path, PATH_MAX, "%s%s/%s", folder, below, file);
    return length < PATH_MAX && access(path, F_OK) == 0;
}

/* The folder of the object that holds this code, and whether that is the program itself. */
static bool own_folder(char folder[PATH_MAX], bool *in_program)
{
    static const char anchor = 0;
    Dl_info info;
    struct link_map *object;
    if (!dladdr1(&anchor, &info, (void **)&object, RTLD_DL_LINKMAP))
        return false;
    *in_program = object->l_name[0] == '\0';
    if (!*in_program)
        return dlinfo(object, RTLD_DI_ORIGIN, folder) == 0;
    ssize_t length = readlink("/proc/self/exe", folder, PATH_MAX - 1);
    if (length <= 0)
        return false;
    folder[length] = '\0';
    *strrchr(folder, '/') = '\0';
    return true;
}

/* A program may lie anywhere, even in /tmp, so the folders around it are never trusted. */
static bool find(const char *file, char path[PATH_MAX])
{
    char folder[PATH_MAX];
    bool in_program;
    if (own_folder(folder, &in_program)) {
        if (!in_program &&
            (holds(folder, "/hiercoll", file, path) || holds(folder, "/../transports", file, path)))
            return true;
        if (strncmp(folder, HC_BUILD_ROOT "/", sizeof HC_BUILD_ROOT) == 0)
            return holds(HC_BUILD_ROOT, "/transports", file, path);
    }
    return holds(HC_PLUGIN_FOLDER, "", file, path);
}

const struct hc_net_driver *hc_net_load(const char *name, char why[HC_NET_TEXT])
{
    char file[64], path[PATH_MAX];
    (void)snprintf(file, sizeof file, "libhiercoll-%s.so", name);
    if (!find(file, path)) {
        hc_net_because(why, "the plugin %s was not built or not installed", file);
        return nullptr;
    }
    /* It is never unloaded: UCX and verbs providers leave hooks and threads behind. */
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    const struct hc_net_driver *driver = plugin ? dlsym(plugin, "hiercoll_net_driver") : nullptr;
    if (!driver)
        hc_net_because(why, "%s", dlerror());
    else if (strcmp(driver->version, HC_VERSION) != 0)
        hc_net_because(why, "%s is of version %s, not %s", path, driver->version, HC_VERSION);
    else
        return driver;
    return nullptr;
}
