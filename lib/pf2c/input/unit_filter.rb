# frozen_string_literal: true

module Pf2c
  # The part of a Filter that keeps slow units: the slowest percentage of each name, those over a time, or both.
  class UnitFilter
    # Microseconds, as "1.5 s" or "60 ms".
    def self.words_for(time)
      time < 1_000_000 ? "#{format("%.10g", time / 1e3)} ms" : "#{format("%.10g", time / 1e6)} s"
    end

    def initialize(slowest:, slower_than:)
      @slowest = slowest
      @slower_than = slower_than
    end

    # Gives the words for a title. If it keeps nothing, it yields the reason.
    def apply(selection, among_some:)
      kept, ranked, slowest = selection.keep_units(@slowest || 100.0, @slower_than || 0)
      yield reason_for_none(ranked, slowest, among_some) if kept.zero?
      percent = @slowest
      least = @slower_than
      rules = [percent && "the slowest #{format("%g", percent)}% of each name",
               least && "slower than #{UnitFilter.words_for(least)}"]
      "#{with_commas(kept)} of #{with_commas(ranked)} #{ranked == 1 ? "unit" : "units"} (#{rules.compact.join(", ")})"
    end

    private

    def reason_for_none(ranked, slowest, among_some)
      if ranked.positive?
        "no unit is slower than #{UnitFilter.words_for(@slower_than || 0)}; " \
          "the slowest took #{UnitFilter.words_for(slowest)}"
      else
        "the profile has no units#{" that match the other filters" if among_some}; " \
          "#{@slowest ? "--slowest" : "--slower-than"} chooses among requests, jobs, tests and Pf2c.mark blocks"
      end
    end

    def with_commas(count) = count.to_s.gsub(/\B(?=(?:\d{3})+\z)/, ",")
  end
  private_constant :UnitFilter
end
