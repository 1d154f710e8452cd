# frozen_string_literal: true

require "rails"

require_relative "active_job"
require_relative "middleware"
require_relative "rails/action_labels"
require_relative "rails/initializers"

module Pf2c
  # Puts the middleware first in the stack, with the settings of config.pf2c. See docs/reference/services.md.
  class Railtie < ::Rails::Railtie
    TOO_LATE = 'require "pf2c/rails" before the middleware is built: in the Gemfile, application.rb or an initializer'
    private_constant :TOO_LATE

    config.pf2c = ::ActiveSupport::OrderedOptions.new

    # Unlike an initializer of ours, this runs even if one of the application's requires this file.
    ::ActiveSupport.on_load(:before_initialize, yield: true) do |app|
      app.config.middleware.unshift(Middleware, app.config.pf2c)
    rescue FrozenError
      raise Error, TOO_LATE
    end

    ::ActiveSupport.on_load(:action_controller, yield: true) { _1.include(ActionLabels) } if Pf2c.supported?
  end
  private_constant :Railtie
end
