# frozen_string_literal: true

# More busy processes than cores, so much of the wall time is spent waiting for one.
require "etc"
require_relative "truth"

def phase_compute = Truth.compute(300_000)
def phase_sleep = sleep(0.003)

children = Array.new(2 * Etc.nprocessors) do
  fork do
    Truth.repeat { %i[phase_compute phase_sleep].each { |phase| Truth.time(:wall, phase) } }
    Truth.report
  end
end
children.each { |child| Process.wait(child) }
