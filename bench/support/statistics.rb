# frozen_string_literal: true

module Bench
  module Statistics
    Estimate = Data.define(:median, :low, :high) do
      def width = high - low
      def to_s = format("%+.2f [%+.2f, %+.2f]", median, low, high)
    end

    module_function

    # The time put in the wrong phase or, if that is more, the time lost or invented in all, as a share of the truth.
    def error(truth, seen)
      gaps = truth.map { |phase, spent| seen.fetch(phase, 0) - spent }
      [gaps.sum(&:abs) / 2.0, gaps.sum.abs].max.fdiv(truth.values.sum)
    end

    # The same, once the profile is scaled to the true total.
    def error_of_shares(truth, seen)
      total = seen.values.sum
      total.zero? ? 1.0 : error(truth, seen.transform_values { _1 * truth.values.sum.fdiv(total) })
    end

    # The median and its 95% confidence interval, by ranks, which assumes nothing about the shape of the noise.
    # Under six values there is no such interval.
    def estimate(values)
      sorted = values.sort
      count = sorted.size
      median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2.0
      return Estimate.new(median, -Float::INFINITY, Float::INFINITY) if count < 6

      outside = (((count - (1.96 * Math.sqrt(count))) / 2).floor - 1).clamp(0..)
      Estimate.new(median, sorted[outside], sorted[-1 - outside])
    end
  end
end
