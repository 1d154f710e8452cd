# frozen_string_literal: true

require "rails"
require "active_record/railtie"
require "action_controller/railtie"
require "action_view/railtie"

$LOAD_PATH.unshift(File.expand_path("../../../lib", __dir__)) # an application of yours has pf2c in its Gemfile
require "pf2c/rails"

module Shop
  # Where the database and the stopwatch's times go.
  STORAGE = ENV.fetch("SHOP_STORAGE") { File.expand_path("../../../tmp/shop", __dir__) }
  FAULTS = ENV.fetch("SHOP_FAULTS", "n_plus_one,small_pool,gvl_hog,lock_convoy,gc,exceptions,jit_off")
              .split(",").to_set(&:to_sym).freeze

  # Whether a fault is planted, rather than mended.
  def self.fault?(kind) = FAULTS.include?(kind)

  class Application < Rails::Application
    config.load_defaults 8.1
    config.root = File.expand_path("..", __dir__)
    config.eager_load = true
    config.enable_reloading = false
    config.secret_key_base = SecureRandom.hex(64)
    config.logger = ActiveSupport::Logger.new($stderr)
    config.log_level = :warn
    config.cache_store = :memory_store
    config.yjit = !Shop.fault?(:jit_off)

    # With SHOP_PROFILE_TOKEN set, whoever sends it as a cookie may add ?pf2c=profile to a URL.
    if (token = ENV["SHOP_PROFILE_TOKEN"].presence)
      config.pf2c.authorize = lambda do |env|
        Rack::Utils.secure_compare(Rack::Request.new(env).cookies["profile_token"].to_s, token)
      end
    end
  end
end
