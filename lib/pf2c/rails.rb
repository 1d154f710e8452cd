# frozen_string_literal: true

require "rails"

require_relative "active_job"
require_relative "middleware"
require_relative "rails/initializers"

module Pf2c
  # Puts the middleware first in the stack, with the settings of config.pf2c. See docs/services.md.
  class Railtie < ::Rails::Railtie
    TOO_LATE = 'require "pf2c/rails" before the middleware is built: in the Gemfile, application.rb or an initializer'
    Request = Middleware.const_get(:Request)
    private_constant :TOO_LATE, :Request

    config.pf2c = ::ActiveSupport::OrderedOptions.new

    # Unlike an initializer of ours, this runs even if one of the application's requires this file.
    ::ActiveSupport.on_load(:before_initialize, yield: true) do |app|
      app.config.middleware.unshift(Middleware, app.config.pf2c)
    rescue FrozenError
      raise Error, TOO_LATE
    end

    # The controller that renders an error page must not take the request from the one that failed.
    Subscriber.listen("start_processing.action_controller") do |payload|
      env = payload[:request].env
      next if env["action_dispatch.exception"]

      Request.of(env)&.add_labels({ controller: payload[:controller], action: payload[:action] })
    end
  end
  private_constant :Railtie
end
