/* Motor.mo as an FMI 2 co-simulation FMU, with fixed RK4 substeps. */
#include <stdlib.h>

#include "fmi2FunctionTypes.h"

/* The value references. */
enum { R, L, K, J, B, C, W0, SUBSTEPS, U, W, I, COUNT };

static void advance(double *m, double step) {
    const double h = step / m[SUBSTEPS], u = m[U];
    const double drive = (m[K] * u + m[R] / m[K] * (m[B] * u + m[C] * u * u)) / m[L];
    const double ii = m[R] / m[L], iw = m[K] / m[L], wi = m[K] / m[J], ww = m[B] / m[J], fan = m[C] / m[J];
    double i = m[I], w = m[W];
#define RATES(n, i, w) const double di##n = drive - ii * (i) - iw * (w), dw##n = wi * (i) - (ww + fan * (w)) * (w)
    for (int left = (int)m[SUBSTEPS]; left > 0; left--) {
        RATES(1, i, w);
        RATES(2, i + h / 2 * di1, w + h / 2 * dw1);
        RATES(3, i + h / 2 * di2, w + h / 2 * dw2);
        RATES(4, i + h * di3, w + h * dw3);
        i += h / 6 * (di1 + 2 * (di2 + di3) + di4);
        w += h / 6 * (dw1 + 2 * (dw2 + dw3) + dw4);
    }
    m[I] = i;
    m[W] = w;
}

/* Not FMI: lets a mosaik simulator step all its motors in one call. */
void advance_all(double *motors, int count, double step) {
    for (int at = 0; at < count; at++) advance(motors + at * COUNT, step);
}

const char *fmi2GetTypesPlatform(void) { return fmi2TypesPlatform; }
const char *fmi2GetVersion(void) { return "2.0"; }

fmi2Component fmi2Instantiate(fmi2String name, fmi2Type type, fmi2String guid, fmi2String resources,
                              const fmi2CallbackFunctions *callbacks, fmi2Boolean visible, fmi2Boolean logging) {
    return calloc(COUNT, sizeof(double));
}

void fmi2FreeInstance(fmi2Component m) { free(m); }

fmi2Status fmi2SetupExperiment(fmi2Component m, fmi2Boolean has_tolerance, fmi2Real tolerance, fmi2Real start,
                               fmi2Boolean has_stop, fmi2Real stop) {
    return fmi2OK;
}

fmi2Status fmi2EnterInitializationMode(fmi2Component m) { return fmi2OK; }
fmi2Status fmi2Terminate(fmi2Component m) { return fmi2OK; }

fmi2Status fmi2ExitInitializationMode(double *m) {
    m[W] = m[W0];
    return fmi2OK;
}

fmi2Status fmi2GetReal(double *m, const fmi2ValueReference references[], size_t count, fmi2Real values[]) {
    for (size_t at = 0; at < count; at++) values[at] = m[references[at]];
    return fmi2OK;
}

fmi2Status fmi2SetReal(double *m, const fmi2ValueReference references[], size_t count, const fmi2Real values[]) {
    for (size_t at = 0; at < count; at++) m[references[at]] = values[at];
    return fmi2OK;
}

fmi2Status fmi2DoStep(double *m, fmi2Real time, fmi2Real step, fmi2Boolean no_rollback) {
    advance(m, step);
    return fmi2OK;
}

/* FMPy looks up every function, though the benchmark calls none of these. */
#define UNUSED(name) fmi2Status fmi2##name(void) { return fmi2Error; }
UNUSED(SetDebugLogging) UNUSED(Reset) UNUSED(CancelStep) UNUSED(GetDirectionalDerivative)
UNUSED(GetInteger) UNUSED(GetBoolean) UNUSED(GetString) UNUSED(SetInteger) UNUSED(SetBoolean) UNUSED(SetString)
UNUSED(GetFMUstate) UNUSED(SetFMUstate) UNUSED(FreeFMUstate)
UNUSED(SerializedFMUstateSize) UNUSED(SerializeFMUstate) UNUSED(DeSerializeFMUstate)
UNUSED(SetRealInputDerivatives) UNUSED(GetRealOutputDerivatives)
UNUSED(GetStatus) UNUSED(GetRealStatus) UNUSED(GetIntegerStatus) UNUSED(GetBooleanStatus) UNUSED(GetStringStatus)
