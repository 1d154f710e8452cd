# frozen_string_literal: true

module Pf2c
  # Loads a file of pf2c's when it is first needed, so that a plain recording does not pay for it. Such a file may use
  # require_relative only for what `require "pf2c"` has loaded already, and must get anything else through Late.
  module Late
    # A recording may be started or stopped in a trap handler, where require cannot take its lock and load needs none.
    def self.require(name)
      require_relative "../#{name}"
    rescue ThreadError
      path = File.expand_path("../#{name}.rb", __dir__.to_s)
      $LOADED_FEATURES << path if !$LOADED_FEATURES.include?(path) && load(path)
    end
  end
  private_constant :Late
end
