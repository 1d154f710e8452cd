# frozen_string_literal: true

# The easy case: one thread, three methods, uneven shares.
require_relative "truth"

def phase_large = Truth.compute(1_200_000)
def phase_medium = Truth.compute(600_000)
def phase_small = Truth.compute(200_000)

Truth.repeat { %i[phase_large phase_medium phase_small].each { Truth.time(:cpu, _1) } }
Truth.report
