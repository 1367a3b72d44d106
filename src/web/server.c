/* HTTP, and who may ask. Other users of the machine are kept out by the token, which starts every path; it is not a
 * cookie, since browsers send those to every port. Other sites are kept out by Host and Origin as well. */
#include "assets.h"
#include "workbench.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum { TOKEN_BYTES = 16, TOKEN_LENGTH = 2 * TOKEN_BYTES, LARGEST_BODY = 16 << 20, IDLE_SECONDS = 120 };

struct Server {
    Workbench *workbench;
    struct MHD_Daemon *daemon;
    char token[TOKEN_LENGTH + 1], url[96];
};

typedef struct MHD_Connection Connection;

typedef struct {
    char *bytes;
    size_t length;
} Body;

static enum MHD_Result respond(Connection *connection, unsigned status, const char *type, const char *text,
                               enum MHD_ResponseMemoryMode memory) {
    const char *const headers[][2] = {
        {"Content-Type", type},
        {"Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                                    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "same-origin"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Cross-Origin-Opener-Policy", "same-origin"},
        {"Cache-Control", "no-store"},
    };
    struct MHD_Response *response = MHD_create_response_from_buffer(strlen(text), (void *)text, memory);
    if (!response) out_of_memory();
    for (size_t i = 0; i < LENGTH(headers); i++)
        if (!MHD_add_response_header(response, headers[i][0], headers[i][1])) out_of_memory();
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result refuse(Connection *connection, unsigned status, const char *why) {
    return respond(connection, status, "text/plain; charset=utf-8", why, MHD_RESPMEM_PERSISTENT);
}

/* The port is the browser's, which differs from ours at the far end of a tunnel. */
static bool is_loopback(const char *host) {
    static const char *const names[] = {"127.0.0.1", "localhost"};
    size_t length = strcspn(host, ":");
    const char *port = host + length + (host[length] == ':');
    for (size_t i = 0; i < LENGTH(names); i++)
        if (length == strlen(names[i]) && !strncmp(host, names[i], length)) return !port[strspn(port, "0123456789")];
    return false;
}

/* Its time does not show how much of a guess was right. */
static bool has_token(const Server *server, const char *path) {
    if (strnlen(path, TOKEN_LENGTH + 2) < TOKEN_LENGTH + 2) return false;
    unsigned differences = 0;
    for (size_t i = 0; i < TOKEN_LENGTH; i++) differences |= (unsigned char)(path[i + 1] ^ server->token[i]);
    return !differences && path[0] == '/' && path[TOKEN_LENGTH + 1] == '/';
}

static const char *objection(const Server *server, Connection *connection, const char *path) {
    static const char scheme[] = "http://";
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST);
    const char *origin = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ORIGIN);
    if (!host || !is_loopback(host)) return "The workbench answers only as 127.0.0.1 or localhost.\n";
    if (origin && (strncmp(origin, scheme, strlen(scheme)) || strcmp(origin + strlen(scheme), host)))
        return "The workbench answers only its own page.\n";
    return has_token(server, path) ? NULL : "Open the whole address that `decant serve` printed.\n";
}

static enum MHD_Result send_asset(Connection *connection, const char *name) {
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    const Asset *asset = assets;
    while (asset->name && strcmp(asset->name, name)) asset++;
    const char *extension = asset->name ? strrchr(name, '.') : NULL;
    for (size_t i = 0; extension && i < LENGTH(types); i++)
        if (!strcmp(extension, types[i][0]))
            return respond(connection, MHD_HTTP_OK, types[i][1], asset->text, MHD_RESPMEM_PERSISTENT);
    return refuse(connection, MHD_HTTP_NOT_FOUND, "There is no such page.\n");
}

static enum MHD_Result dispatch(const Server *server, Connection *connection, const char *name, const char *method,
                                const Body *body) {
    static const char prefix[] = "api/";
    const Route *route = strncmp(name, prefix, strlen(prefix)) ? NULL : route_find(name + strlen(prefix));
    bool edits = route && route->manner == ROUTE_EDITS;
    if (strcmp(method, edits ? MHD_HTTP_METHOD_POST : MHD_HTTP_METHOD_GET))
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, edits ? "This takes POST.\n" : "This takes GET.\n");
    if (!route) return send_asset(connection, *name ? name : "index.html");
    if (body->length > LARGEST_BODY) return refuse(connection, MHD_HTTP_CONTENT_TOO_LARGE, "That is too long.\n");
    const char *subject = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "of");
    json_t *json = body->length ? json_loadb(body->bytes, body->length, 0, NULL) : NULL;
    Request request = {server->workbench, .subject = subject ? subject : "", json};
    char *answer = route_answer(route, &request);
    json_decref(json);
    return respond(connection, request.status ? request.status : MHD_HTTP_OK, "application/json", answer,
                   MHD_RESPMEM_MUST_FREE);
}

/* Past the limit it is only counted, since no response can be sent until all of it has come. */
static void add_to_body(Body *body, const char *bytes, size_t length) {
    body->length += length;
    if (body->length > LARGEST_BODY) return;
    body->bytes = realloc(body->bytes, body->length);
    if (!body->bytes) out_of_memory();
    memcpy(body->bytes + body->length - length, bytes, length);
}

/* Called once with the headers, once for each piece of the body, and once more. */
static enum MHD_Result on_request(void *server, Connection *connection, const char *path, const char *method,
                                  const char *version, const char *upload, size_t *upload_length, void **body) {
    (void)version;
    const char *why = objection(server, connection, path);
    if (why) return refuse(connection, MHD_HTTP_FORBIDDEN, why);
    if (!*body) return (*body = calloc(1, sizeof(Body))) ? MHD_YES : MHD_NO;
    if (!*upload_length) return dispatch(server, connection, path + TOKEN_LENGTH + 2, method, *body);
    add_to_body(*body, upload, *upload_length);
    *upload_length = 0;
    return MHD_YES;
}

static void on_completion(void *server, Connection *connection, void **body, enum MHD_RequestTerminationCode why) {
    (void)server, (void)connection, (void)why;
    if (*body) free(((Body *)*body)->bytes);
    free(*body);
    *body = NULL;
}

Server *server_start(Workbench *workbench, uint16_t port) {
    uint8_t random[TOKEN_BYTES];
    Server *server = getrandom(random, sizeof random, 0) == sizeof random ? calloc(1, sizeof *server) : NULL;
    if (!server) return NULL;
    server->workbench = workbench;
    for (size_t i = 0; i < TOKEN_BYTES; i++) snprintf(server->token + 2 * i, 3, "%02x", random[i]);
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    server->daemon = MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION, port, NULL, NULL,
                                      on_request, server, MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_NOTIFY_COMPLETED,
                                      on_completion, NULL, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    if (!server->daemon) {
        free(server);
        return NULL;
    }
    snprintf(server->url, sizeof server->url, "http://127.0.0.1:%u/%s/",
             MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT)->port, server->token);
    return server;
}

const char *server_url(const Server *server) { return server->url; }

void server_stop(Server *server) {
    MHD_stop_daemon(server->daemon);
    free(server);
}
