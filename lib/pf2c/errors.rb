# frozen_string_literal: true

module Pf2c
  class Error < StandardError; end

  # A recording that could not be saved. What was recorded is still in #profile.
  class WriteError < Error
    attr_reader :profile

    def initialize(message = nil, profile: nil)
      super(message)
      @profile = profile
    end
  end
end
