# frozen_string_literal: true

# Leaks in three ways, beside plenty of garbage. docs/guides/leak.md shows how to find each.
require "fiddle"

module Sessions
  SEEN = [] # rubocop:disable Style/MutableConstant
  LOG = +""

  def self.remember(number) = 1000.times { SEEN << "user-#{number}-#{_1}" }
  def self.log(line) = LOG << line
  def self.reserve = 20.times { Fiddle.malloc(8000) }
  def self.render(number) = Array.new(5000) { "<li>#{number} #{_1}</li>" }.join
end

100.times do |number|
  Sessions.remember(number)
  Sessions.log(Sessions.render(number)[0, 80_000].ljust(80_000))
  Sessions.reserve
end
