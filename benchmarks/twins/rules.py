"""The diagonal methods at their default choices: `(g, s, o, t) -> (direction, lr)`."""

from jax import lax
from jax.numpy import sqrt, where

from benchmarks.twins.arithmetic import SLACK, clip, larger


def _average(old, new, decay):
    return decay * old + (1 - decay) * new


def _momentum(g, s, o):
    s.m = _average(s.m, g, o.beta1)
    return s.m


def _square(g, s, decay):
    s.v = _average(s.v, g * g, decay)
    return s.v


def _step(o, t):
    return o.alpha * lax.rsqrt(t)


def _rate(v, o, t):
    return _step(o, t) / (sqrt(v) + o.eps if o.eps_mode == "outside" else sqrt(v + o.eps))


def _corrected(g, s, o, t):
    s.b1, s.b2 = s.b1 * o.beta1, s.b2 * o.beta2
    v = _square(g, s, o.beta2) * (1 / (1 - s.b2))
    return _momentum(g, s, o), _step(o, t) / (1 - s.b1) / (sqrt(v) + o.eps)


def _raise_envelope(g, s, o, t, excess, offered=None, power=1):
    """Count the case, then raise e: softly towards `offered`, or without it to v."""
    rose = where(excess > 0, 1.0, 0.0)
    s.rises, s.switches, s.rose = s.rises + rose, s.switches + abs(rose - s.rose), rose
    s.ties += where(abs(excess) < SLACK * s.e, 1.0, 0.0)

    def rise():
        if offered is None:
            e = larger(s.e, s.v)
        else:
            e = where(excess > 0, s.e + excess * (excess / offered) ** power, s.e)
        return e, o.alpha * lax.rsqrt(e + o.eps)

    if o.skip_holds:  # as ocosim does: no divide and no root unless some lane rises
        rising = (lax.pmax(rose, "lanes") > 0) | (t == 1)
        s.e, s.rate = lax.cond(rising, rise, lambda: (s.e, s.rate))
        return _momentum(g, s, o), s.rate * lax.rsqrt(t)
    s.e, rate = rise()
    return _momentum(g, s, o), rate * lax.rsqrt(t)


def ogd(g, s, o, t):
    return g, _step(o, t)


def pegasos(g, s, o, t):
    return g, 1 / (o.lam * t)


def constant(g, s, o, t):
    return 0.0, 1.0


def adagrad(g, s, o, t):
    s.v += g * g
    return g, o.alpha / sqrt(s.v + o.eps)


def rmsprop(g, s, o, t):
    return g, _rate(_square(g, s, o.beta2), o, t)


def adam(g, s, o, t):
    return _momentum(g, s, o), _rate(_square(g, s, o.beta2), o, t)


def adamnc(g, s, o, t):
    return _momentum(g, s, o), _rate(_square(g, s, 1 - o.gamma / t), o, t)


def amsgrad(g, s, o, t):
    return _raise_envelope(g, s, o, t, _square(g, s, o.beta2) - s.e)


def cadam(g, s, o, t):
    excess = (1 - o.beta2) * (g * g - s.e)
    return _raise_envelope(g, s, o, t, excess, _average(s.e, g * g, o.beta2))


def cadam_ema(g, s, o, t):
    v = _square(g, s, o.beta2)
    return _raise_envelope(g, s, o, t, v - s.e, v)


def cadam_v2(g, s, o, t):
    excess = larger((1 - o.beta2) * (g * g - s.e), o.eps0 - s.e)
    return _raise_envelope(g, s, o, t, excess, larger(_average(s.e, g * g, o.beta2), o.eps0))


def envelope(g, s, o, t):
    excess = (1 - o.beta2) * (g * g - s.e)
    return _raise_envelope(g, s, o, t, excess, _average(s.e, g * g, o.beta2), o.power)


def sc_adagrad(g, s, o, t):
    s.v += g * g
    return g, o.alpha / (s.v + o.delta)


def sc_rmsprop(g, s, o, t):
    return g, o.alpha / (t * _square(g, s, 1 - o.gamma / t) + o.delta)


def sadam(g, s, o, t):
    return _momentum(g, s, o), sc_rmsprop(g, s, o, t)[1]


def wsadam(g, s, o, t):
    s.output += t * s.x
    m, lr = sadam(g, s, o, t)
    return m, lr * (t / (t + 1))


def adamw(g, s, o, t):
    m, lr = _corrected(g, s, o, t)
    s.x *= 1 - _step(o, t) * o.weight_decay
    return m, lr


def nadam(g, s, o, t):
    m, lr = _corrected(g, s, o, t)
    return o.beta1 * (1 - s.b1) / (1 - s.b1 * o.beta1) * m + (1 - o.beta1) * g, lr


def _corrected_step(g, s, o, t):
    s.b1, s.b2 = s.b1 * o.beta1, s.b2 * o.beta2
    return _momentum(g, s, o), _rate(s.v, o, t) * (sqrt(1 - s.b2) / (1 - s.b1))


def radam(g, s, o, t):
    _square(g, s, o.beta2)
    m, lr = _corrected_step(g, s, o, t)
    limit = 2 / (1 - o.beta2) - 1
    rho = limit - 2 * t * s.b2 / (1 - s.b2)
    r = sqrt((rho - 4) * (rho - 2) * limit / ((limit - 4) * (limit - 2) * rho))
    return m, where(rho > o.threshold, r * lr, _step(o, t) / (1 - s.b1))


def yogi(g, s, o, t):
    v, change = where(t == 1, o.v0, s.v), (1 - o.beta2) * (g * g)
    s.v = v + where(g * g > v, change, where(g * g < v, -change, 0.0))
    return _corrected_step(g, s, o, t)


def adabound(g, s, o, t):
    _square(g, s, o.beta2)
    m, lr = _corrected_step(g, s, o, t)
    final, spread = o.final_alpha * lax.rsqrt(t), 1 + 1 / (o.gamma * t)
    return m, clip(lr, final / spread, final * spread)


def adopt(g, s, o, t):
    limit = sqrt(sqrt(t - 1))  # 0 in round 1, which takes no step
    m = _momentum(clip(g / larger(sqrt(s.v), o.eps), -limit, limit), s, o)
    _square(g, s, where(t == 1, 0.0, o.beta2))
    return m, _step(o, t)


RULES = {
    rule.__name__.replace("_", "-"): rule
    for rule in (
        *(ogd, pegasos, constant, adagrad, rmsprop, adam, adamnc, amsgrad, cadam, cadam_ema),
        *(cadam_v2, sc_adagrad, sc_rmsprop, sadam, wsadam, adamw, nadam, radam, yogi, adabound),
        *(adopt, envelope),
    )
}
