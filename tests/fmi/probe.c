/* A co-simulation FMU for FMI 2 or 3 (-DFMI=2, -DFMI=3): der(x) = k u, y = k u + offset.

   It holds its importer to the standard's calling order, and misbehaves as `trouble` says in the step that
   starts at 0.3 s. conftest.py has its description, with the same numbers. */

#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OK, WARNING, DISCARD, ERROR, FATAL, PENDING };
enum { U, K, X, Y, TROUBLE, N, TWICE, ON, OFF, EVENTS, STEPS, PID, OFFSET, TOLERANCE, GAINS, SCALED, COUNT };
enum {
    NONE, WARN, DISCARD_ALWAYS, FAIL, DIE, PEND, HANG, CRASH, EXIT, STOP, BOUNCE, DISCARD_LONG, CHATTER, STALL,
    CHAT, REFUSE_ZERO, STOP_IN_EVENT, PEND_THEN_FAIL, MEET, OVERSHOOT, PULSE, TIMED
};
enum { INSTANTIATED, INITIALISING, STEPPING, EVENT, BROKEN };

typedef struct {
    double v[COUNT], gains[4], time;
    int mode, polls, rounds;
    bool event_mode, early_return, bounced;
    void *environment;
#if FMI == 2
    void (*log)(void *, const char *, int, const char *, const char *, ...);
#else
    void (*log)(void *, int, const char *, const char *);
#endif
} Probe;

#if FMI == 2
#define SAY(p, status, ...) (p)->log((p)->environment, "probe", status, "test", __VA_ARGS__)
#else
#define SAY(p, status, ...) \
    do { char text[200]; snprintf(text, sizeof text, __VA_ARGS__); (p)->log((p)->environment, status, "test", text); } while (0)
#endif
#define REQUIRE(p, condition) \
    if (!(condition)) { SAY(p, ERROR, "the importer broke a rule: %s", #condition); (p)->mode = BROKEN; return ERROR; }

static Probe *create(void) {
    Probe *p = calloc(1, sizeof *p);
    p->v[K] = 1;
    p->v[PID] = getpid();
    for (int i = 0; i < 4; i++) p->gains[i] = i + 1;
    return p;
}

static double value(Probe *p, unsigned reference) {
    bool high = p->v[TROUBLE] == PULSE ? p->time > 0.3305 && p->time < 0.3355 : p->v[TROUBLE] == TIMED && p->v[EVENTS] == 1;
    if (reference == Y) return p->v[K] * p->v[U] + p->v[OFFSET] + 100 * high;
    if (reference == TWICE) return 2 * p->v[N];
    return reference == OFF ? !p->v[ON] : p->v[reference];
}

static int assign(Probe *p, unsigned reference, double number) {
    bool discrete = reference == N || reference == ON;
    REQUIRE(p, reference == U || discrete || p->mode == INSTANTIATED);
    REQUIRE(p, !(discrete && p->event_mode && p->mode == STEPPING));
    p->v[reference] = number;
    return OK;
}

static int leave_initialisation(Probe *p) {
    REQUIRE(p, p->mode == INITIALISING);
    if (p->v[TROUBLE] == REFUSE_ZERO && p->v[U] == 0) {
        SAY(p, ERROR, "u must not be zero");
        return ERROR;
    }
    p->mode = p->event_mode ? EVENT : STEPPING;
    return OK;
}

static int trouble_now(Probe *p) { return p->time > 0.299 && p->time < 0.399 ? (int)p->v[TROUBLE] : NONE; }

static void integrate(Probe *p, double step) {
    p->v[X] += p->v[K] * p->v[U] * step;
    p->time += step;
    p->v[STEPS]++;
}

/* Returns only once another instance has come to the same step. */
static void meet(Probe *p) {
    char mine[4200], other[4200];
    const char *folder = getenv("PROBE_FOLDER");
    snprintf(mine, sizeof mine, "%s/%g", folder, p->v[K]);
    snprintf(other, sizeof other, "%s/%g", folder, -p->v[K]);
    FILE *file = fopen(mine, "w");
    fprintf(file, "%d\n", getpid());
    fclose(file);
    while (access(other, F_OK)) usleep(1000);
}

static int step(Probe *p, double start, double size) {
    REQUIRE(p, p->mode == STEPPING && size > 0 && fabs(start - p->time) < 1e-9);
    int trouble = trouble_now(p);
    switch (trouble) {
    case WARN: SAY(p, WARNING, "%s is %d%% full at %.2f s, %d %d %d %s", "tank", 90, start, 1, 2, 3, "end"); break;
    case DISCARD_ALWAYS: SAY(p, DISCARD, "too stiff"); return DISCARD;
    case DISCARD_LONG: if (size > 0.03) return DISCARD; break;
    case FAIL: SAY(p, ERROR, "valve %d stuck", 7); p->mode = BROKEN; return ERROR;
    case DIE: SAY(p, FATAL, "memory corrupt"); p->mode = BROKEN; return FATAL;
    case HANG: SAY(p, OK, "entering the loop"); for (;;) pause();
    case CRASH: printf("about to \033[31mcrash"); raise(SIGSEGV); break;
    case EXIT: SAY(p, ERROR, "no licence"); exit(3);
    case CHAT: for (int i = 0; i < 20000; i++) fprintf(i % 2 ? stdout : stderr, "chatter %d\n", i); break;
    case MEET: meet(p); break;
    }
    integrate(p, trouble == STOP ? size / 2 : size);
    return trouble == WARN ? WARNING : OK;
}

static int finish(const char *what) {
    const char *folder = getenv("PROBE_FOLDER");
    if (folder) {
        char name[4200];
        snprintf(name, sizeof name, "%s/calls", folder);
        FILE *file = fopen(name, "a");
        fprintf(file, "%s\n", what);
        fclose(file);
    }
    return OK;
}

#if FMI == 2

#define ACCESSORS(Name, type) \
    int fmi2Get##Name(Probe *p, const unsigned *r, size_t n, type *v) { \
        for (size_t i = 0; i < n; i++) v[i] = value(p, r[i]); \
        return OK; \
    } \
    int fmi2Set##Name(Probe *p, const unsigned *r, size_t n, const type *v) { \
        for (size_t i = 0; i < n; i++) if (assign(p, r[i], v[i])) return ERROR; \
        return OK; \
    }
ACCESSORS(Real, double)
ACCESSORS(Integer, int)
ACCESSORS(Boolean, int)

void *fmi2Instantiate(const char *name, int kind, const char *token, const char *resources, void **callbacks, int visible, int logging) {
    if (kind != 1 || strcmp(token, "probe-token")) return NULL;
    Probe *p = create();
    p->log = callbacks[0];
    p->environment = callbacks[4];
    return p;
}
int fmi2SetupExperiment(Probe *p, int defined, double tolerance, double start, int stops, double stop) {
    p->v[TOLERANCE] = defined ? tolerance : 0;
    return OK;
}
int fmi2EnterInitializationMode(Probe *p) { p->mode = INITIALISING; return OK; }
int fmi2ExitInitializationMode(Probe *p) { return leave_initialisation(p); }
int fmi2Terminate(Probe *p) { return finish("terminate"); }
void fmi2FreeInstance(Probe *p) { finish("free"); free(p); }

int fmi2DoStep(Probe *p, double start, double size, int no_rollback) {
    REQUIRE(p, p->polls == 0);
    int trouble = trouble_now(p), status = step(p, start, size);
    if (trouble == PEND || trouble == PEND_THEN_FAIL) {
        p->polls = 3;
        p->v[X] -= 100;  /* not ready yet */
        return PENDING;
    }
    return trouble == STOP ? DISCARD : status;
}
int fmi2GetStatus(Probe *p, int kind, int *status) {
    REQUIRE(p, kind == 0 && p->polls > 0);
    if (--p->polls == 0) p->v[X] += 100;
    *status = p->polls ? PENDING : p->v[TROUBLE] == PEND ? OK : ERROR;
    return OK;
}
int fmi2GetRealStatus(Probe *p, int kind, double *time) { *time = p->time; return kind == 2 ? OK : DISCARD; }
int fmi2GetBooleanStatus(Probe *p, int kind, int *stop) { *stop = p->v[TROUBLE] == STOP; return kind == 3 ? OK : DISCARD; }

#else

#define ACCESSORS(Name, type) \
    int fmi3Get##Name(Probe *p, const unsigned *r, size_t n, type *v, size_t count) { \
        size_t at = 0; \
        for (size_t i = 0; i < n; i++) \
            if (r[i] == SCALED) for (int j = 0; j < 4; j++) v[at++] = p->gains[j] * p->v[U]; \
            else v[at++] = value(p, r[i]); \
        REQUIRE(p, at == count); \
        return OK; \
    } \
    int fmi3Set##Name(Probe *p, const unsigned *r, size_t n, const type *v, size_t count) { \
        size_t at = 0; \
        for (size_t i = 0; i < n; i++) \
            if (r[i] == GAINS) for (int j = 0; j < 4; j++) p->gains[j] = v[at++]; \
            else if (assign(p, r[i], v[at++])) return ERROR; \
        REQUIRE(p, at == count); \
        return OK; \
    }
ACCESSORS(Float64, double)
ACCESSORS(Int32, int32_t)
ACCESSORS(Int64, int64_t)
ACCESSORS(Boolean, bool)

void *fmi3InstantiateCoSimulation(const char *name, const char *token, const char *resources, bool visible, bool logging,
        bool event_mode, bool early_return, const unsigned *required, size_t count, void *environment, void *log, void *update) {
    if (strcmp(token, "probe-token") || (event_mode && getenv("PROBE_REFUSES_EVENT_MODE"))) return NULL;
    Probe *p = create();
    p->event_mode = event_mode;
    p->early_return = early_return;
    p->environment = environment;
    p->log = log;
    return p;
}
int fmi3EnterInitializationMode(Probe *p, bool defined, double tolerance, double start, bool stops, double stop) {
    p->v[TOLERANCE] = defined ? tolerance : 0;
    p->mode = INITIALISING;
    return OK;
}
int fmi3ExitInitializationMode(Probe *p) { return leave_initialisation(p); }
int fmi3Terminate(Probe *p) { return finish("terminate"); }
void fmi3FreeInstance(Probe *p) { finish("free"); free(p); }
int fmi3EnterEventMode(Probe *p) { REQUIRE(p, p->event_mode && p->mode == STEPPING); p->mode = EVENT; return OK; }
int fmi3EnterStepMode(Probe *p) { REQUIRE(p, p->mode == EVENT && p->rounds == 0); p->mode = STEPPING; return OK; }

static void bounce(Probe *p) {
    p->v[X] = 0;
    p->v[EVENTS]++;
}

int fmi3UpdateDiscreteStates(Probe *p, bool *again, bool *stop, bool *nominals, bool *states, bool *timed, double *next) {
    REQUIRE(p, p->mode == EVENT);
    int trouble = trouble_now(p);
    if (p->rounds && --p->rounds == 0) bounce(p);
    *again = p->rounds || trouble == CHATTER;
    *stop = trouble == STOP_IN_EVENT;
    *nominals = *states = *timed = false;
    if (p->v[TROUBLE] == TIMED) {
        if (p->time > 0.33333 + 1e-5 * p->v[EVENTS] - 1e-12 && p->v[EVENTS] < 2) p->v[EVENTS]++;
        *timed = p->v[EVENTS] < 2;
        *next = 0.33333 + 1e-5 * p->v[EVENTS];
    }
    return OK;
}

int fmi3DoStep(Probe *p, double start, double size, bool no_rollback, bool *event, bool *stop, bool *early, double *reached) {
    int trouble = trouble_now(p), status = OK;
    *event = *early = false;
    *stop = trouble == STOP;
    if (trouble == STALL || trouble == OVERSHOOT) {
        *early = true;
        *reached = trouble == STALL ? start : start + 2 * size;
        return OK;
    }
    if ((trouble == BOUNCE || trouble == CHATTER || trouble == STOP_IN_EVENT) && !p->bounced) {
        /* An event a quarter of the way through the step. */
        p->bounced = true;
        status = step(p, start, size / 4);
        if (p->event_mode) p->rounds = 3; else bounce(p);
        *event = p->event_mode;
        *early = p->early_return;
        if (!*early) integrate(p, size * 3 / 4);
    } else {
        status = step(p, start, size);
    }
    *reached = p->time;
    return status;
}

#endif

/* Its state is all of it but its process and the importer's callbacks. */
#if FMI == 2
#define NAMED(second, third) second
#else
#define NAMED(second, third) third
#endif
#define STATE_SIZE offsetof(Probe, environment)

int NAMED(fmi2GetFMUstate, fmi3GetFMUState)(Probe *p, void **state) { *state = memcpy(malloc(STATE_SIZE), p, STATE_SIZE); return OK; }
int NAMED(fmi2SetFMUstate, fmi3SetFMUState)(Probe *p, void *state) { memcpy(p, state, STATE_SIZE); p->v[PID] = getpid(); return OK; }
int NAMED(fmi2FreeFMUstate, fmi3FreeFMUState)(Probe *p, void **state) { free(*state); *state = NULL; return OK; }
int NAMED(fmi2SerializedFMUstateSize, fmi3SerializedFMUStateSize)(Probe *p, void *state, size_t *size) { *size = STATE_SIZE; return OK; }
int NAMED(fmi2SerializeFMUstate, fmi3SerializeFMUState)(Probe *p, void *state, char *bytes, size_t size) { memcpy(bytes, state, size); return OK; }
int NAMED(fmi2DeSerializeFMUstate, fmi3DeserializeFMUState)(Probe *p, const char *bytes, size_t size, void **state) {
    REQUIRE(p, size == STATE_SIZE);
    *state = memcpy(malloc(size), bytes, size);
    return OK;
}
