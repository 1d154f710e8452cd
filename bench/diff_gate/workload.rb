# frozen_string_literal: true

# Four methods of about equal cost. ARGV: mixed, phases or helper; and the share by which `planted` makes it all slower.

def parse(steps)
  step = 0
  step += 1 while step < steps
end

def render(steps) = (steps / 6).times.sum { Math.sqrt(_1) }

def query(steps) = (steps / 30).times { "row #{_1}".upcase }

def planted(steps)
  step = 0
  step += 1 while step < steps
end

module Shared
  def self.first(steps) = parse(steps)

  def self.second(steps) = parse(steps)

  def self.planted(steps) = parse(steps)
end

shape = ARGV.fetch(0)
rounds = shape == "phases" ? 1 : 400
steps = 25_000_000 / rounds
planted_steps = (steps * (1 + (4 * Float(ARGV.fetch(1))))).to_i

rounds.times do
  if shape == "helper"
    Shared.first(2 * steps)
    Shared.second(steps)
    Shared.planted(planted_steps)
  else
    parse(steps)
    render(steps)
    query(steps)
    planted(planted_steps)
  end
end
