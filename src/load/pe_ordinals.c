/* The import libraries of Winsock and OLE Automation bind by ordinal, so most programs have no names for these. */
#include "load/pe_file.h"

/* Names for consecutive ordinals. */
typedef struct {
    unsigned first;
    const char *names;
} Run;

static const Run sockets[] = {
    {1, "accept bind closesocket connect getpeername getsockname getsockopt htonl htons"},
    {13, "listen ntohl ntohs recv recvfrom select send sendto setsockopt shutdown socket"},
    {51, "gethostbyaddr gethostbyname getprotobyname getprotobynumber getservbyname getservbyport gethostname"},
    {101, "WSAAsyncSelect WSAAsyncGetHostByAddr WSAAsyncGetHostByName WSAAsyncGetProtoByNumber WSAAsyncGetProtoByName "
          "WSAAsyncGetServByPort WSAAsyncGetServByName WSACancelAsyncRequest WSASetBlockingHook WSAUnhookBlockingHook "
          "WSAGetLastError WSASetLastError WSACancelBlockingCall WSAIsBlocking WSAStartup WSACleanup"},
    {151, "__WSAFDIsSet"},
    {0},
};
static const Run winsock1[] = {{10, "inet_addr inet_ntoa ioctlsocket"}, {0}};
static const Run winsock2[] = {{10, "ioctlsocket inet_addr inet_ntoa"}, {0}};
static const Run automation[] = {
    {2, "SysAllocString SysReAllocString SysAllocStringLen SysReAllocStringLen SysFreeString SysStringLen VariantInit "
        "VariantClear VariantCopy VariantCopyInd VariantChangeType VariantTimeToDosDateTime DosDateTimeToVariantTime "
        "SafeArrayCreate SafeArrayDestroy SafeArrayGetDim SafeArrayGetElemsize SafeArrayGetUBound SafeArrayGetLBound "
        "SafeArrayLock SafeArrayUnlock SafeArrayAccessData SafeArrayUnaccessData SafeArrayGetElement "
        "SafeArrayPutElement SafeArrayCopy"},
    {147, "VariantChangeTypeEx SafeArrayPtrOfIndex SysStringByteLen SysAllocStringByteLen"},
    {161, "LoadTypeLib LoadRegTypeLib RegisterTypeLib"},
    {183, "LoadTypeLibEx SystemTimeToVariantTime VariantTimeToSystemTime UnRegisterTypeLib"},
    {200, "GetErrorInfo SetErrorInfo CreateErrorInfo"},
    {0},
};

static const char *name_in(Arena *a, const Run *run, unsigned ordinal) {
    for (; run->first; run++) {
        const char *name = run->names;
        for (unsigned at = run->first; *name; at++) {
            size_t length = strcspn(name, " ");
            if (at == ordinal) return arena_string(a, name, length);
            name += length + (name[length] == ' ');
        }
    }
    return NULL;
}

const char *pe_ordinal_name(Arena *a, const char *library, unsigned ordinal) {
    static const struct {
        const char *library;
        const Run *runs;
    } tables[] = {{"ws2_32.dll", sockets},
                  {"ws2_32.dll", winsock2},
                  {"wsock32.dll", sockets},
                  {"wsock32.dll", winsock1},
                  {"oleaut32.dll", automation}};
    const char *name = NULL;
    for (size_t i = 0; !name && i < COUNT_OF(tables); i++)
        if (!strcasecmp(library, tables[i].library)) name = name_in(a, tables[i].runs, ordinal);
    return name;
}
