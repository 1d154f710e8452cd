# frozen_string_literal: true

# A game loop, which wakes on the clock and so keeps its place against the kernel's tick.
require_relative "truth"

def phase_move = Truth.compute(30_000)
def phase_collide = Truth.compute(60_000)
def phase_paint = Truth.compute(30_000)

Truth.repeat(share: 2) do
  %i[phase_move phase_collide phase_paint].each { |phase| Truth.time(:cpu, phase) }
  sleep 0.02 - (Truth.now % 0.02)
end
Truth.report
