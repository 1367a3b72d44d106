/* Handlers of each kind that Windows has. */
extern "C" {
__declspec(dllimport) int risky(int), note(int);
}

struct Guard {
    int id;
    __declspec(noinline) ~Guard() { note(id); }
};

namespace net {
struct Timeout {
    int seconds;
};

struct Socket {
    virtual int send(int x) { return x + 1; }
};
} // namespace net

inline void *operator new(decltype(sizeof 0), void *place) { return place; }
extern "C" __declspec(dllexport) net::Socket *make_socket(void *place) { return new (place) net::Socket; }

extern "C" __declspec(dllexport) int catches(int x) {
    Guard outer{101};
    int result = 0;
    try {
        result = risky(x);
    } catch (net::Timeout &error) {
        if (error.seconds > 5) return note(202);
        result = 303;
    } catch (...) {
        result = note(404);
    }
    return note(result + 505);
}

extern "C" __declspec(dllexport) int filters(int x) {
    __try {
        return risky(x);
    } __except (note(606)) {
        return note(707);
    }
}

extern "C" __declspec(dllexport) void finishes(int x) {
    __try {
        risky(x);
    } __finally {
        note(x + 808);
    }
}
