# frozen_string_literal: true

module Pf2c
  VERSION = "0.2.0"
end
