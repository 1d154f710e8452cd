# frozen_string_literal: true

module Pf2c
  # What one block cost on its thread. A figure that could not be measured is nil; docs/reference/io.md says when.
  class Trace
    FIGURES = %i[wall_ms cpu_ms objects gc_count gc_ms malloc_calls malloc_bytes io_calls io_bytes io_ms].freeze
    private_constant :FIGURES
    private_class_method :new

    # The block's value; its objects by the name of their class, most first; and the figures.
    attr_reader :value, :objects_by_class, :wall_ms, :cpu_ms, :objects, :gc_count, :gc_ms, :malloc_calls, :malloc_bytes,
                :io_calls, :io_bytes, :io_ms

    private_class_method def self.measure(&)
      raise ArgumentError, "Pf2c.trace needs a block" unless block_given?

      new(Native::Tracer.measure(&))
    end

    def initialize(measured)
      @value, counts, @wall_ms, @cpu_ms, @gc_count, @gc_ms, @malloc_calls, @malloc_bytes, @io_calls, @io_bytes, @io_ms =
        measured
      @objects = counts&.values&.sum
      @objects_by_class = counts && counts.sort_by { |_name, count| -count }.to_h.freeze
      freeze
    end

    # All but the value.
    def to_h = { **figures, objects_by_class: }

    # One line of NAME=NUMBER pairs, for a log.
    def to_s = figures.compact.map { |name, figure| "#{name}=#{figure}" }.join(" ")

    def inspect = "#<#{self.class} #{self}>"

    private

    def figures = FIGURES.to_h { |name| [name, public_send(name)] }
  end
end
