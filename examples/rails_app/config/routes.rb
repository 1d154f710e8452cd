# frozen_string_literal: true

Rails.application.routes.draw do
  get "products/:id", to: "products#show"
  get "search/:word", to: "products#search"
  get "reports/:year", to: "reports#show"
  get "stock/:id", to: "stock#show"
  get "orders", to: "orders#index"
  get "orders/:id", to: "orders#show"
  get "export", to: "orders#export"
  get "forecast/:year", to: "tasks#forecast"
  get "delivery/:weight", to: "tasks#delivery"
  %w[coupons catalog thumbnail].each { get _1, to: "tasks##{_1}" }
end
