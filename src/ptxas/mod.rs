//! ptxas
