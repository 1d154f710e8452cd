# frozen_string_literal: true

require_relative "output"

module Pf2c
  # Helps with a misspelled word.
  module Spelling
    # "; did you mean ...?", or nothing. A block may respell the guess.
    def self.hint(word, known)
      require "did_you_mean" unless defined?(DidYouMean::SpellChecker)
      nearest = DidYouMean::SpellChecker.new(dictionary: known).correct(Output.printable(word)).first
      return "" unless nearest

      "; did you mean #{block_given? ? yield(nearest) : nearest}?"
    rescue ThreadError, LoadError
      "" # under --disable-gems it is not loaded yet, and a trap handler cannot require it
    end

    # Whether `word` is `right` without its last part (interval for interval_ms), or with one letter added, dropped,
    # changed or swapped with the next. This is asked when nothing may be wrong, so it must not load did_you_mean.
    def self.one_slip?(word, right)
      return true if right.include?("_") && word == right.rpartition("_").first

      same = (0..word.size).find { word[_1] != right[_1] } || word.size
      typed = word[same..].to_s
      meant = right[same..].to_s
      [typed[1..], typed.sub(/../m, &:reverse)].include?(meant) || [typed, typed[1..]].include?(meant[1..])
    end
  end
  private_constant :Spelling
end
