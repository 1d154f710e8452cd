# frozen_string_literal: true

module Pf2c
  # Loads a file of pf2c's when it is first needed, so that a plain recording does not pay for it.
  module Late
    # A recording may be started or stopped in a trap handler, where require cannot take its lock and load needs none.
    def self.require(name)
      require_relative "../#{name}"
    rescue ThreadError
      path = File.expand_path("../#{name}.rb", __dir__.to_s)
      return if $LOADED_FEATURES.include?(path)

      # The file's own requires would fail in the same way, but not once they are loaded.
      File.binread(path).scan(/^require_relative "(.+)"/).flatten.each { require("#{File.dirname(name)}/#{_1}") }
      $LOADED_FEATURES << path if load(path)
    end
  end
  private_constant :Late
end
