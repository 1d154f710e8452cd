# frozen_string_literal: true

module Pf2c
  VERSION = "0.1.0"
end
