# frozen_string_literal: true

require_relative "pf2c/engine"
